from overread_capture.server import serve

serve()
