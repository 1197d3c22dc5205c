let rec grind turns sum = if turns = 0 then sum else grind (turns - 1) (sum * 3 + turns)
let () = exit (if grind 200_000_000 0 = 1 then 1 else 0)
