"""papermill, Quarto, nbconvert, and publishing the files. `documents.make_documents` is the way in."""
