"""What the issuer is told, and no client."""
