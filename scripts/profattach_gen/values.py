"""C expressions for the values of one call, which both back ends pack."""

from .model import Field

TO = "profattach_to_"
FROM = "profattach_from_"


def c_type(field: Field) -> str:
    """An array of blobs is one run of bytes."""
    item = field.type.c
    if field.count is None or field.type.kind == "blob":
        return item
    return item + "const *" if item.endswith("*") else f"const {item} *"


def loop(depth: int, count: str) -> str:
    at, end = f"profattach_at{depth}_", f"profattach_end{depth}_"
    return f"for (size_t {at} = 0, {end} = {count}; {at} < {end}; {at}++) {{"


class Values:
    """Remembers where each field was met, for the later ones whose count or length it is."""

    def __init__(self) -> None:
        self.places: dict[Field, str] = {}

    def visit(self, field: Field, parent: str | None) -> str:
        place = f"{parent}.{field.c_name}" if parent else f"{FROM}->{field.c_name}"
        self.places[field] = place
        return place

    def extent(self, extent: int | Field | None) -> str:
        if not isinstance(extent, Field):
            return "SIZE_MAX" if extent is None else str(extent)
        place = self.places[extent]
        return f"profattach_gen_extent_({place})" if extent.type.style == "s" else place

    def item(self, field: Field, depth: int) -> str:
        """The current element of an array, within loop(depth)."""
        place, at = self.places[field], f"profattach_at{depth}_"
        if field.type.kind == "blob":
            return f"profattach_gen_slice_({place}, {at} * {self.extent(field.length)})"
        return f"{place}[{at}]"

    def span(self, field: Field, place: str) -> str:
        """Two arguments: the start of a blob and its size, or of a string and its limit."""
        if field.type.kind == "counted":
            return f"{place}.data, {place}.size"
        if field.type.kind == "sid":
            return f"{place}, profattach_gen_sid_size_({place})"
        return f"{place}, {self.extent(field.length)}"
