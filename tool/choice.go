package tool

// A Choice says whether the model may, must or must not call tools. The zero
// value leaves it to the model. A choice that forces a call holds for the first
// request of a turn only, so that the turn can end.
type Choice struct {
	Mode ChoiceMode
	Tool string // with [Required], the one tool that must be called
}

// A ChoiceMode is the kind of a [Choice].
type ChoiceMode string

// The modes of a [Choice].
const (
	Auto     ChoiceMode = ""
	Required ChoiceMode = "required"
	None     ChoiceMode = "none"
)
