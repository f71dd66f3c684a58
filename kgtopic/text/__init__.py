"""The one tokeniser, shared by the name index, the linker and the words view."""
