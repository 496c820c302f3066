SHOW CONSTRAINTS YIELD name WHERE name = 'graphwarden_lock'
