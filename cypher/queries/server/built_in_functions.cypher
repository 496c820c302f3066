SHOW BUILT IN FUNCTIONS YIELD name RETURN collect(toLower(name)) AS names
