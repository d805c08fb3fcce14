package validate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/backflow-dev/backflow/internal/object"
)

// An API version that was removed in Kubernetes 1.32 or before is a fault.
const oldestMinor = 32

// kinds is what can be known of kinds without a cluster.
type kinds struct {
	builtIn map[schema.GroupVersionKind]reflect.Type
	own     map[schema.GroupVersionKind]*ownKind
	removed map[schema.GroupVersionKind]int // the minor version that removed it
	served  []schema.GroupVersionKind       // the most stable version first
	groups  map[string]bool
	types   typeChecker
}

func newKinds() (*kinds, error) {
	own, err := loadOwnKinds()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	k := &kinds{
		builtIn: map[schema.GroupVersionKind]reflect.Type{},
		own:     own,
		removed: map[schema.GroupVersionKind]int{},
		served:  slices.Collect(maps.Keys(own)),
		groups:  map[string]bool{},
		types:   typeChecker{},
	}
	for gvk := range own {
		k.groups[gvk.Group] = true
	}
	for gvk, goType := range scheme.AllKnownTypes() {
		object, ok := reflect.New(goType).Interface().(metav1.Object)
		if !ok {
			continue
		}
		k.groups[gvk.Group] = true
		if beta, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
			if _, minor := beta.APILifecycleRemoved(); minor <= oldestMinor {
				k.removed[gvk] = minor
				continue
			}
		}
		k.builtIn[gvk] = goType
		k.served = append(k.served, gvk)
	}
	slices.SortFunc(k.served, func(a, b schema.GroupVersionKind) int {
		return cmp.Or(version.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.String(), b.String()))
	})
	return k, nil
}

// check returns the faults of o, and whether there was a schema to check it against.
func (k *kinds) check(ctx context.Context, o object.Map) (errs field.ErrorList, hasSchema bool, err error) {
	key := object.KeyOf(o)
	_, apiVersion := object.GroupVersion(o)
	gvk := schema.GroupVersionKind{Group: key.Group, Version: apiVersion, Kind: key.Kind}
	errs = k.checkMetadata(o)
	goType, own := k.builtIn[gvk], k.own[gvk]
	if goType == nil && own == nil {
		misspelt := k.checkSpelling(gvk)
		return append(errs, misspelt...), len(misspelt) > 0, nil
	}
	if _, encrypted := o["sops"].(map[string]any); encrypted {
		return errs, false, nil
	}
	if own != nil {
		more, err := own.check(ctx, o)
		return slices.Concat(errs, more, checkHealthChecks(o)), true, err
	}
	body := maps.Clone(o)
	delete(body, "metadata")
	return append(errs, k.types.check(nil, goType, body)...), true, nil
}

// checkSpelling tells a mistake from a custom resource.
func (k *kinds) checkSpelling(gvk schema.GroupVersionKind) field.ErrorList {
	// A CRD's group has a dot, and no CRD joins a built-in group.
	mistaken := k.groups[gvk.Group] || !strings.Contains(gvk.Group, ".") || gvk.Version == "" || strings.Contains(gvk.Version, "/")
	var sameKind *schema.GroupVersionKind
	var siblings []string
	for i, known := range k.served {
		if known.GroupVersion() == gvk.GroupVersion() {
			siblings = append(siblings, known.Kind)
		}
		if known.Kind != gvk.Kind {
			continue
		}
		near := strings.HasPrefix(known.Group, gvk.Group) || distance(known.Group, gvk.Group) <= 2 ||
			k.own[known] != nil && strings.Contains(gvk.Group, "backflow.")
		if sameKind == nil && (mistaken || near) {
			sameKind = &k.served[i]
		}
	}
	if !mistaken && sameKind == nil {
		return nil
	}
	path, detail := "apiVersion", fmt.Sprintf("%s has no kind %s", gvk.GroupVersion(), gvk.Kind)
	if minor, ok := k.removed[gvk]; ok {
		detail = fmt.Sprintf("%s was removed in Kubernetes 1.%d", gvk.GroupVersion(), minor)
	}
	if sameKind != nil {
		detail += fmt.Sprintf("; did you mean %s?", sameKind.GroupVersion())
	} else if len(siblings) > 0 {
		path, detail = "kind", detail+suggestion(gvk.Kind, siblings)
	}
	return field.ErrorList{field.Invalid(field.NewPath(path), nil, detail)}
}
