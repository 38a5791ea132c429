"""All that knows Claude Code. The specification's four scripts never import it."""

CLIENT_VERSION = "2.1.358"  # the client whose behaviour was observed and is modelled here
