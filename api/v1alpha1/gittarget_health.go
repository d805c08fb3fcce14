package v1alpha1

// Ordering says in which order objects are applied.
// +kubebuilder:validation:Enum=Kind;Waves
type Ordering string

// The orderings.
const (
	// OrderByKind applies first the kinds that others need, and waits for nothing.
	OrderByKind Ordering = "Kind"
	// OrderByWaves applies a wave once the one before it is healthy, and runs hooks in their place.
	OrderByWaves Ordering = "Waves"
)

// HealthCheck judges the objects of one kind with CEL expressions, in which an object's top-level fields are the variables.
type HealthCheck struct {
	// APIGroup is the kind's group. Omitted: the core group.
	// +kubebuilder:validation:MaxLength=253
	APIGroup string `json:"apiGroup,omitempty"`
	// Kind is the kind's name, such as Certificate.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// Current is true of a healthy object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Current string `json:"current"`
	// Failed is true of one that will not become healthy by itself. Any other is progressing.
	// +kubebuilder:validation:MaxLength=4096
	Failed string `json:"failed,omitempty"`
}
