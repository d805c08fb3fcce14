package release

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

const maxRecord = 32 << 20

// Installed is one revision of a release, as Helm recorded it. Its Values and Manifest may have secrets in them.
type Installed struct {
	Revision int
	// Description is such as "Rollback to 2".
	Description             string
	ChartName, ChartVersion string
	// Values are the user's, merged.
	Values object.Map
	// Manifest is the chart's output after post-rendering, without hooks.
	Manifest string

	// files are those of the chart without its subcharts.
	files        []chart.File
	hasSubcharts bool
}

// record is the JSON in a release's Secret.
type record struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	Info    struct {
		Description string `json:"description"`
	} `json:"info"`
	Chart struct {
		Metadata  json.RawMessage `json:"metadata"`
		Values    json.RawMessage `json:"values"`
		Schema    []byte          `json:"schema"`
		Templates []recordedFile  `json:"templates"`
		Files     []recordedFile  `json:"files"`
	} `json:"chart"`
	Config   object.Map `json:"config"`
	Manifest string     `json:"manifest"`
}

type recordedFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// subchartOutput finds the output of a subchart that Chart.yaml does not list.
var subchartOutput = regexp.MustCompile(`(?m)^# Source: [^/\n]+/charts/`)

// Decode reads a release's Secret. An error quotes nothing of it.
func Decode(secret object.Map) (*Installed, error) {
	var rec record
	var metadata chart.Metadata
	data, err := unpackRecord(secretData(secret)["release"])
	if err == nil && (kjson.Unmarshal(data, &rec) != nil || json.Unmarshal(rec.Chart.Metadata, &metadata) != nil || rec.Name == "") {
		err = errNoRecord
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", object.KeyOf(secret), err)
	}
	installed := &Installed{
		Revision: rec.Version, Description: rec.Info.Description, ChartName: metadata.Name, ChartVersion: metadata.Version,
		Values: object.ShallowCopy(rec.Config), Manifest: rec.Manifest,
		files:        []chart.File{{Name: source.ChartFile, Data: rec.Chart.Metadata}, {Name: valuesFile, Data: rec.Chart.Values}},
		hasSubcharts: len(metadata.Dependencies) > 0 || subchartOutput.MatchString(rec.Manifest),
	}
	if len(rec.Chart.Schema) > 0 {
		installed.files = append(installed.files, chart.File{Name: "values.schema.json", Data: rec.Chart.Schema})
	}
	for _, f := range append(rec.Chart.Templates, rec.Chart.Files...) {
		// The dependencies of an older chart are in its metadata too, less those that are switched off.
		if f.Name != "requirements.yaml" {
			installed.files = append(installed.files, chart.File(f))
		}
	}
	return installed, nil
}

var errNoRecord = errors.New("it is not Helm's record of a release")

func unpackRecord(encoded []byte) ([]byte, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, errNoRecord
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errNoRecord
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxRecord+1))
	switch {
	case err != nil:
		return nil, errNoRecord
	case len(data) > maxRecord:
		return nil, fmt.Errorf("the release is larger than the limit of %d MiB, unpacked", maxRecord>>20)
	}
	return data, nil
}

func (i *Installed) isComplete() bool    { return !i.hasSubcharts }
func (i *Installed) chart() *chart.Chart { return chart.New(i.files) }

// hasVersionOf reports whether a chart is the installed one by name and version.
func (i *Installed) hasVersionOf(c *chart.Chart) bool {
	metadata, err := c.Metadata()
	return err == nil && metadata.Name == i.ChartName && plainVersion(metadata.Version) == plainVersion(i.ChartVersion)
}

// plainVersion leaves out what Flux may change: a leading v, and all from a +.
func plainVersion(version string) string {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "+")
	return version
}
