package plan

// Field is a field in conflict, with its three values.
type Field = field

// ConflictFields returns all the fields behind a decision that ended in a conflict. Unlike in status, no value is cut or hidden.
func ConflictFields(facts Facts, state State) []Field {
	d := newDecision(facts.withRelease(state), state.unlaunched())
	for _, rule := range d.rules() {
		if rule(d) == stop {
			break
		}
	}
	return d.result.Fields
}
