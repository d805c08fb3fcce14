package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Admits reports whether a version lies in a range. The empty range has every version but pre-releases.
func Admits(versionRange, version string) bool {
	_, err := choose(versionRange, []string{version})
	return err == nil
}

// choose returns the version that is spelled as wanted, or else the highest in that range.
func choose(wanted string, versions []string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%.100q is neither a version nor a range", wanted)
	}
	var best *semver.Version
	for _, text := range versions {
		if v, err := semver.NewVersion(text); err == nil && constraint.Check(v) && (best == nil || v.GreaterThan(best)) {
			best = v
		}
	}
	if best == nil {
		return "", fmt.Errorf("no version matches %.100q", cmp.Or(wanted, "*"))
	}
	return best.Original(), nil
}

// IsRange reports whether a text is a version or a range, and not a tag, a digest or nothing.
func IsRange(text string) bool {
	_, err := semver.NewConstraint(text)
	return err == nil && text != ""
}

// IsExact reports whether a text names one version.
func IsExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}
