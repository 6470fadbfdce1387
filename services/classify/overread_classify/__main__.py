from overread_classify.server import serve

serve()
