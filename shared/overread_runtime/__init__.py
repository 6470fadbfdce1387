"""What the services share: settings, the record, artifacts, queues and the classify contract."""
