"""Knowledge tracing on Ray."""
