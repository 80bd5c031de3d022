"""Read a URL, a file or a DataFrame as a `Table` of Arrow columns."""
