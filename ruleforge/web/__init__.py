"""What the two HTTP servers share: listening, and the checks of host and token."""
