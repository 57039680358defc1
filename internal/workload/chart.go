package workload

// Chart is some quantities over a history, in which a broken promise can be seen. One with no lines is not drawn.
type Chart struct {
	// Caption says what is drawn, and how a correct system would look.
	Caption string
	// Lines are at most four.
	Lines []Line
}

// Line is one quantity. It keeps each point's value until the next, unless it is only Dots.
type Line struct {
	Name   string
	Dots   bool
	Points []Point
}

// Point is a value at a position among the history's records. A Line has them in that order.
type Point struct {
	At    int64
	Value float64
}
