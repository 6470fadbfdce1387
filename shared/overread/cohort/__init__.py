"""From labelled cases to arrays that are fit to validate on."""
