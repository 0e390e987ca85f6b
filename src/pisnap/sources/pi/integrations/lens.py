"""pi-lens: language-server and structural search tools."""

from pisnap.facts.integration import Integration

INTEGRATION = Integration("lens", "Lens", tools="lens|(?:lens_|pi_lens_|lsp_|ast_grep).*")
