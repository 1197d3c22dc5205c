prof_folder()
