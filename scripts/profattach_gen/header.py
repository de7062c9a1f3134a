"""Writes one provider's header."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from . import lttng, payload
from .ctext import block, declare, function, literal
from .model import Event, Field, Provider, Template
from .payload import NULL
from .values import FROM, TO, Values, c_type

FIRST_LINE = "// Written by profattach-gen. Edit the manifest, not this file.\n"
# Stands for a digest in the name of the state that a program's files share, so that two headers
# share it only when they agree on its layout. No manifest's text can hold this character.
STATE = "\0"
PACKER = f"struct profattach_packer_ *{TO}"


def file_name(provider: Provider) -> str:
    """The suffix keeps a provider such as `time` from hiding a system header."""
    return f"{provider.prefix}_events.h"


def support(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="ascii")


def declarations(fields: list[Field]) -> list[str]:
    return [declare(c_type(field), field.c_name) for field in fields]


def struct(name: str, fields: list[Field]) -> list[str]:
    return block(f"{name} {{", (member + ";" for member in declarations(fields)), "};")


class Header:
    def __init__(self, provider: Provider, with_lttng: bool) -> None:
        self.provider, self.with_lttng = provider, with_lttng
        self.own = f"profattach_{provider.prefix}_gen_"
        templates = dict.fromkeys(event.template for event in provider.events)
        self.stems = {template: f"{self.own}{index}_" for index, template in enumerate(templates)}

    def text(self) -> str:
        text = "\n".join(self.lines())
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        return FIRST_LINE + text.replace(STATE, f"{self.own}{digest}_")

    def lines(self) -> Iterator[str]:
        provider = self.provider
        guard = f"PROFATTACH_GENERATED_{provider.prefix}_H"
        yield from (f"#ifndef {guard}", f"#define {guard}", "", support("support.h"))
        if self.with_lttng:
            yield from (support("lttng_describe.h"), support("lttng_write.h"))
        # The public macros would expand a prefix, such as DEBUG, that is also a macro.
        guid = literal(provider.guid) if provider.guid else NULL
        yield f"PROFATTACH_PROVIDER_({provider.prefix}, {literal(provider.name)}, {guid});"
        yield from self.state()

        members = sorted({member.c_name for template in self.stems for each in template.structs
                          for member in each.members})
        for member in members:  # Any of them may be some other header's macro.
            yield from (f'#pragma push_macro("{member}")', f"#undef {member}")
        for template, stem in self.stems.items():
            yield from self.template(template, stem)
        yield from (f'#pragma pop_macro("{member}")' for member in members)

        yield from self.registration()
        for index, event in enumerate(provider.events):
            yield from self.event(index, event)
        yield "#endif\n"

    def state(self) -> Iterator[str]:
        room = max(len(self.provider.events), 1)
        members = ["bool registered;", f"struct profattach_event events[{room}];"]
        if self.with_lttng:
            members += ["struct profattach_lttng_provider_ lttng;",
                        f"struct profattach_lttng_point_ points[{room}];"]
        yield from ("", "PROFATTACH_C_BEGIN_", *block(f"struct {STATE} {{", members, "};"),
                    f"extern struct {STATE} {STATE};",
                    f"PROFATTACH_SHARED_ struct {STATE} {STATE};", "PROFATTACH_C_END_", "")

    def template(self, template: Template, stem: str) -> Iterator[str]:
        fields = template.fields
        for each in template.structs:
            yield from struct(each.type.c, each.members)
        yield from payload.describe(fields, f"{stem}fields_")
        if fields:
            yield from struct(f"struct {stem}", fields)
            yield from packer(stem, "pack_", list(payload.pack(fields, Values())))
            yield from function(
                f"static inline void {stem}fill_(void *data, size_t size, const void *values)",
                ["struct profattach_packer_ to = profattach_gen_packer_(data, size);",
                 f"{stem}pack_(&to, values);"])
        body = [f"struct {stem} profattach_values_ = "
                f"{{ {', '.join(field.c_name for field in fields)} }};",
                f"PROFATTACH_GEN_WRITE_(&{STATE}.events[profattach_index_], struct {stem}, "
                f"profattach_values_, {stem}pack_, {stem}fill_);"] if fields else [
                    f"profattach_event_write(&{STATE}.events[profattach_index_], {NULL}, 0);"]
        if self.with_lttng:
            columns = lttng.Columns(fields)
            yield from block(f"static const struct profattach_lttng_column_ {stem}columns_[] = {{",
                             [*columns.rows, f"{{ {NULL}, {NULL}, 0, 0 }},"], "};")
            if fields:
                yield from packer(stem, "lttng_", columns.code)
            point = f"&{STATE}.points[profattach_index_]"
            values = f"{stem}lttng_, &profattach_kept_" if fields else f"{NULL}, {NULL}"
            body += block(f"if (profattach_lttng_enabled_({point})) {{", [
                *([f"struct {stem} profattach_kept_ = profattach_values_;"] if fields else []),
                f"profattach_lttng_fire_(&{STATE}.lttng, {point}, {values}, "
                "__builtin_return_address(0));"])
        parameters = ", ".join(["size_t profattach_index_", *declarations(fields)])
        yield from function(
            f"__attribute__((noinline, unused)) static void {stem}write_({parameters})", body)

    def registration(self) -> Iterator[str]:
        events, prefix = self.provider.events, self.provider.prefix
        if not events:
            return
        body = [f"if ({STATE}.registered)", "\treturn;", f"{STATE}.registered = true;",
                f"profattach_{prefix}_load_();"]
        yield from block(f"static const struct profattach_event_info {self.own}events_[] = {{",
                         map(self.info, events), "};")
        body += [f"for (size_t i = 0; i < {len(events)}; i++)",
                 f"\t(void)profattach_event_register(profattach_{prefix}_provider_, "
                 f"&{self.own}events_[i], &{STATE}.events[i]);"]
        if self.with_lttng:
            yield from block(
                f"static const struct profattach_lttng_event_ {self.own}tracepoints_[] = {{",
                (lttng.event_row(self.provider, event, f"{self.stems[event.template]}columns_")
                 for event in events), "};")
            body.append(f"profattach_lttng_load_(&{STATE}.lttng, {literal(prefix)}, "
                        f"{self.own}tracepoints_, {STATE}.points, {len(events)});")
            yield from function(
                f"__attribute__((destructor(101))) static void {self.own}stop_(void)",
                [f"profattach_lttng_unload_(&{STATE}.lttng);"])
        yield from function(
            f"__attribute__((constructor(101))) static void {self.own}start_(void)", body)

    def info(self, event: Event) -> str:
        fields = event.template.fields
        table = f"{self.stems[event.template]}fields_" if fields else NULL
        return (f"{{ sizeof(struct profattach_event_info), {event.id}, {literal(event.name)}, "
                f"{event.keywords:#x}u, {event.level}, {event.version}, 0, {len(fields)}, {table}, "
                f"{event.opcode}, 0 }},")

    def event(self, index: int, event: Event) -> Iterator[str]:
        fields = event.template.fields
        wanted = f"profattach_event_enabled(&{STATE}.events[{index}])"
        if self.with_lttng:
            wanted += f" || profattach_lttng_enabled_(&{STATE}.points[{index}])"
        arguments = ", ".join([str(index), *(field.c_name for field in fields)])
        yield (f"// Event {event.id}, version {event.version}, level {event.level}, "
               f"keywords {event.keywords:#x}, opcode {event.opcode}.")
        yield from function(f"PROFATTACH_INLINE_ bool {event.function}_enabled(void)",
                            [f"return {wanted};"])
        parameters = ", ".join(declarations(fields)) or "void"
        yield from function(
            f"PROFATTACH_INLINE_ void {event.function}({parameters})",
            [f"if ({event.function}_enabled())",
             f"\t{self.stems[event.template]}write_({arguments});"])


def packer(stem: str, name: str, code: list[str]) -> list[str]:
    """The agent's is inlined, so that a payload of fixed size becomes plain stores."""
    values = f"const struct {stem} *"
    inline = "PROFATTACH_INLINE_" if name == "pack_" else "static inline"
    return function(f"{inline} void {stem}{name}({PACKER}, const void *profattach_values_)",
                    [f"{values}{FROM} = PROFATTACH_CAST_({values}, profattach_values_);", *code])
