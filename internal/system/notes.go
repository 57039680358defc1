package system

// Note tells the user of a choice that was made for them, or of a way in which a world differs from Docker.
type Note struct {
	// Text starts with FILE:LINE, is one line, and shows no variable's value.
	Text string
	When When
}

// NotesOn returns the notes that hold on a backend with these features.
func (s System) NotesOn(provided Features) []string {
	var texts []string
	said := map[string]bool{}
	ways := s.WaysOn(provided)
	for _, note := range s.Notes {
		if note.When.holds(ways) && !said[note.Text] {
			said[note.Text] = true
			texts = append(texts, note.Text)
		}
	}
	return texts
}
