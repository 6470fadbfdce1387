"""The classify service: models' answers over gRPC."""
