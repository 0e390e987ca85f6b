"""pi-lens: language-server and structural search tools."""

from pisnap.facts.integration import Integration

_TOOLS = (
    "lens|(?:lens_|pi_lens_|lsp_|ast_grep).*"
    "|module_report|project_report|read_enclosing|read_symbol|symbol_search"
)

INTEGRATION = Integration("lens", "Lens", tools=_TOOLS)
