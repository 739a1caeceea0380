"""Any image-text-to-text model of transformers, behind the interface of the others."""
