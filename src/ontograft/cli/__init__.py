"""Arguments and views only; the logic lives in the packages below."""
