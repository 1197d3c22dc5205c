prof_folder(prof_ingest)
