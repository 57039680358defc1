package postgres

const (
	sqlEnqueue = "INSERT INTO thesis_queue (k, v) VALUES ($1, $2)"
	sqlDequeue = "DELETE FROM thesis_queue WHERE k = $1 AND id = " +
		"(SELECT id FROM thesis_queue WHERE k = $1 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING v"
)
