package system

// Note tells the user of a choice that was made for them, or of a way in which a world differs from Docker.
type Note struct {
	// Text starts with FILE:LINE, is one line, and shows no variable's value.
	Text string
	// Only, if set, confines the note to a backend with one of these features.
	Only Features
}

// NotesOn returns the notes that hold on a backend with these features.
func (s System) NotesOn(provided Features) []string {
	var texts []string
	for _, note := range s.Notes {
		if note.Only == 0 || note.Only&provided != 0 {
			texts = append(texts, note.Text)
		}
	}
	return texts
}
