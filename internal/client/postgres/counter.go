package postgres

const (
	sqlIncrease = "INSERT INTO thesis_counter AS t (k, v) VALUES ($1, $2) " +
		"ON CONFLICT (k) DO UPDATE SET v = t.v + excluded.v"
	sqlCount = "SELECT v FROM thesis_counter WHERE k = $1"
)
