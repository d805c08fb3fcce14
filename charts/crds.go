// Package charts gives Go code the chart's generated CRDs.
package charts

import "embed"

// CRDs holds backflow/crds/*.yaml.
//
//go:embed backflow/crds/*.yaml
var CRDs embed.FS
