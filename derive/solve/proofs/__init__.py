"""The techniques. Each gives a certificate, which can write its own working."""
