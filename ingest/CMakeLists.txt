prof_folder(prof_unwind prof_record)
