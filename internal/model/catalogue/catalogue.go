// Package catalogue reads the entries that say what is known of products. The chart renders the
// same files.
package catalogue

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Entry describes one product as one chart or operator installs it.
type Entry struct {
	// Name is the file's name without .yaml, and the key in the chart's value products.
	Name string `json:"-"`

	Product   string `json:"product"`
	Installer string `json:"installer"`
	// Version is that of the installer against which the entry was checked.
	Version string `json:"version"`
	// Refuses says in one line which writes the entry refuses.
	Refuses    string   `json:"refuses"`
	RanAgainst Evidence `json:"ranAgainst"`
	// Defaults are the entry's own for the options that the chart's values leave out.
	Defaults Options `json:"defaults,omitzero"`
	// Kinds are those that the templates need, besides StatefulSets and Deployments.
	Kinds     []Kind     `json:"kinds,omitempty"`
	Templates []Template `json:"templates"`
}

// Evidence says how far an entry has been checked.
type Evidence string

// The values of Evidence.
const (
	// Product means that the entry has guarded the running product.
	Product Evidence = "product"
	// Manifests means that it was only checked against what the installer renders, or its source.
	Manifests Evidence = "manifests"
)

// Kind has the form of an item of the chart's extraKinds.
type Kind struct {
	// Use is Workload, Counts or Owner.
	Use          string `json:"use"`
	Group        string `json:"group"`
	Version      string `json:"version,omitempty"`
	Kind         string `json:"kind,omitempty"`
	Resource     string `json:"resource"`
	ReplicasPath string `json:"replicasPath,omitempty"`
}

// Template is the name and spec of a ScalingRoleTemplate.
type Template struct {
	Name string                           `json:"name"`
	Spec plimsoll.ScalingRoleTemplateSpec `json:"spec"`
}

// Load reads every NAME.yaml at the top of files, in order of their names.
func Load(files fs.FS) ([]Entry, error) {
	paths, err := fs.Glob(files, "*.yaml")
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(paths))
	for i, path := range paths {
		data, err := fs.ReadFile(files, path)
		if err != nil {
			return nil, err
		}
		entries[i].Name = strings.TrimSuffix(path, ".yaml")
		if err := yaml.UnmarshalStrict(data, &entries[i]); err != nil {
			return nil, fmt.Errorf("catalogue entry %s: %w", path, err)
		}
		if err := entries[i].validate(); err != nil {
			return nil, fmt.Errorf("catalogue entry %s: %w", path, err)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// validate checks the entry's own fields. A template's spec is checked as any other template's is.
func (e *Entry) validate() error {
	var errs []error
	for _, f := range []struct {
		name  string
		empty bool
	}{
		{"product", e.Product == ""}, {"installer", e.Installer == ""}, {"version", e.Version == ""},
		{"refuses", e.Refuses == ""}, {"templates", len(e.Templates) == 0},
	} {
		if f.empty {
			errs = append(errs, field.Required(field.NewPath(f.name), ""))
		}
	}
	if known := []Evidence{Product, Manifests}; !slices.Contains(known, e.RanAgainst) {
		errs = append(errs, field.NotSupported(field.NewPath("ranAgainst"), e.RanAgainst, known))
	}
	for i, kind := range e.Kinds {
		if known := []string{"Workload", "Counts", "Owner"}; !slices.Contains(known, kind.Use) {
			errs = append(errs, field.NotSupported(field.NewPath("kinds").Index(i).Child("use"), kind.Use, known))
		}
	}
	return errors.Join(errs...)
}
