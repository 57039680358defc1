package system

// Note tells the user of a choice that was made for them, or of a way in which a world differs from Docker.
type Note struct {
	// Text starts with FILE:LINE, is one line, and shows no variable's value.
	Text string
	// If, if set, confines the note to that case.
	If Running
}

// NotesOn returns the notes that hold on a backend with these features.
func (s System) NotesOn(provided Features) []string {
	var texts []string
	said := map[string]bool{}
	ways := s.WaysOn(provided)
	for _, note := range s.Notes {
		if (note.If == nil || note.If.In(ways)) && !said[note.Text] {
			said[note.Text] = true
			texts = append(texts, note.Text)
		}
	}
	return texts
}
