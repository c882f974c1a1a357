"""The PIN-protected staff panel."""
