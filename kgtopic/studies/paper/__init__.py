"""The protocol of Cano, He and Alani."""
