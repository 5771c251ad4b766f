"""The command lines: flags, help and exit statuses. Each hands over to one function below."""
