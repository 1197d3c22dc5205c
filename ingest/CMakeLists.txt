prof_folder(prof_events prof_unwind)
