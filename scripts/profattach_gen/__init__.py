"""The manifest generator: document -> manifest -> header, with lttng as an optional back end."""
