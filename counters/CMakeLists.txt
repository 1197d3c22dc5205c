prof_folder(prof_base)
