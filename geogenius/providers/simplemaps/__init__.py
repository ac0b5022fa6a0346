"""The SimpleMaps files of US cities and ZIP codes, paid or free."""
