//go:build upgrade

package upgrade

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// facts are short statements about a version, such as "--namespace string". A later version may
// add to them, and must keep them all.
type facts = sets.Set[string]

// keeps fails for each of the release's facts that is gone. The landmarks are some that it is
// known to have, so that a reader which finds nothing cannot pass.
func keeps(t *testing.T, before, after facts, landmarks ...string) {
	t.Helper()
	if unread := sets.New(landmarks...).Difference(before); len(unread) > 0 {
		t.Fatalf("%q is not among the release's facts: %q", sets.List(unread), sets.List(before))
	}
	for _, fact := range sets.List(before.Difference(after)) {
		t.Errorf("no longer true: %s", fact)
	}
	t.Logf("the release has %d facts, and the working tree %d", len(before), len(after))
}

func readYAML(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, yaml.Unmarshal(data, into))
}

type schema = apiextensionsv1.JSONSchemaProps

// describe adds the facts of a schema. It looks for the target of a reference among definitions.
func describe(found facts, path string, s schema, definitions map[string]schema) {
	found.Insert(path)
	if s.Ref != nil {
		s = definitions[(*s.Ref)[strings.LastIndex(*s.Ref, "/")+1:]]
	}
	for _, part := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		describe(found, path, part, definitions)
	}
	if s.Type != "" {
		found.Insert(path + " has the type " + s.Type)
	}
	if s.Default != nil {
		found.Insert(fmt.Sprintf("%s defaults to %s", path, s.Default.Raw))
	}
	for _, value := range s.Enum {
		found.Insert(fmt.Sprintf("%s may be %s", path, value.Raw))
	}
	for name, field := range s.Properties {
		describe(found, path+"."+name, field, definitions)
		if !slices.Contains(s.Required, name) {
			found.Insert(path + "." + name + " is optional")
		}
	}
	if s.Items != nil && s.Items.Schema != nil {
		describe(found, path+"[]", *s.Items.Schema, definitions)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		describe(found, path+".*", *s.AdditionalProperties.Schema, definitions)
	}
}

// keepsFields is keeps for schemas. It also fails for a new field that must be set, where an
// object of the release would lack it.
func keepsFields(t *testing.T, before, after facts, landmarks ...string) {
	t.Helper()
	keeps(t, before, after, landmarks...)
	for _, field := range addedFields(before, after) {
		if !after.Has(field + " is optional") {
			t.Errorf("%s is new, and required", field)
		}
	}
}

// addedFields lists the new fields of objects that are not new themselves.
func addedFields(before, after facts) (added []string) {
	for _, fact := range sets.List(after.Difference(before)) {
		dot := strings.LastIndex(fact, ".")
		if dot > 0 && before.Has(fact[:dot]) && !strings.ContainsAny(fact[dot:], " [*") {
			added = append(added, fact)
		}
	}
	return added
}

func storedFields(t *testing.T, v version) facts {
	files, err := filepath.Glob(v.path("artifacts", "chart", "crd", "*.yaml"))
	check(t, err)
	found := facts{}
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		readYAML(t, file, &crd)
		names := crd.Spec.Names
		for _, name := range slices.Concat([]string{crd.Name}, names.ShortNames, names.Categories) {
			found.Insert(fmt.Sprintf("%s is %s and goes by %s", names.Kind, crd.Spec.Scope, name))
		}
		for _, served := range crd.Spec.Versions {
			if served.Served {
				describe(found, served.Name+"/"+names.Kind, *served.Schema.OpenAPIV3Schema, nil)
			}
		}
	}
	return found
}

func TestStoredFields(t *testing.T) {
	keepsFields(t, storedFields(t, release), storedFields(t, now),
		`v1alpha1/ScalingRole.spec.directWrites may be "Clamp"`, `v1alpha1/ScalingRole.spec.directWrites defaults to "Deny"`,
		"v1alpha1/ScalingRoleTemplate.spec.role.floor is optional", "v1alpha1/Ledger.groups[].reserved[] has the type integer",
		"v1alpha1/ScalerRecord.perRole")
}

// scalerFields reads the OpenAPI document that a replica serves, since Scalers have no CRD.
func scalerFields(t *testing.T, r *cluster.Replica) facts {
	page, err := r.Get(t.Context(), "/openapi/v3/apis/autoscaling.plimsoll.io/v1alpha1")
	check(t, err)
	var document struct {
		Paths      map[string]map[string]any `json:"paths"`
		Components struct {
			Schemas map[string]schema `json:"schemas"`
		} `json:"components"`
	}
	check(t, json.Unmarshal(page, &document))
	found := facts{}
	for path, operations := range document.Paths {
		for method := range operations {
			found.Insert(path + " has " + method)
		}
	}
	for name, s := range document.Components.Schemas {
		if strings.HasSuffix(name, ".Scaler") {
			// ObjectMeta is not Plimsoll's to keep.
			delete(s.Properties, "metadata")
			describe(found, "Scaler", s, document.Components.Schemas)
		}
	}
	return found
}

// metrics describes Plimsoll's own series, and those of libraries that the release's alerts and
// dashboard use. A series that has labels is on the page only once it has been counted.
func metrics(t *testing.T, r *cluster.Replica) facts {
	alerts, err := os.ReadFile(release.path("artifacts", "chart", "files", "alerts.yaml"))
	check(t, err)
	dashboard, err := os.ReadFile(release.path("artifacts", "chart", "files", "dashboard.json"))
	check(t, err)
	page, err := r.Get(t.Context(), "/metrics")
	check(t, err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(page))
	check(t, err)
	found, queries := facts{}, string(alerts)+string(dashboard)
	for name, family := range families {
		if !strings.HasPrefix(name, "plimsoll_") && !strings.Contains(queries, name) {
			continue
		}
		found.Insert(fmt.Sprintf("%s is a %s", name, family.GetType()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				found.Insert(fmt.Sprintf("%s has the label %s", name, label.GetName()))
				// These two show every value from the start, whatever has happened.
				if name == "plimsoll_roles_by_state" || name == "plimsoll_findings" {
					found.Insert(fmt.Sprintf("%s has %s=%s", name, label.GetName(), label.GetValue()))
				}
			}
		}
	}
	return found
}

var (
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)
	commandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
)

// commandLine reads --help, of a command and of all those under it.
func commandLine(t *testing.T, v version, program string, command ...string) facts {
	help, err := v.run(t.Context(), filepath.Join(v.bin, program), slices.Concat(command, []string{"--help"})...)
	check(t, err)
	name := strings.Join(slices.Concat([]string{program}, command), " ")
	found := sets.New(name)
	for _, flag := range flagLine.FindAllStringSubmatch(help, -1) {
		found.Insert(name + " " + flag[2] + flag[3])
		if flag[1] != "" {
			found.Insert(name + " " + flag[1] + " is " + flag[2])
		}
	}
	if list := commandList.FindStringSubmatch(help); list != nil {
		for line := range strings.Lines(list[1]) {
			maps.Copy(found, commandLine(t, v, program, slices.Concat(command, strings.Fields(line)[:1])...))
		}
	}
	return found
}

func TestFlags(t *testing.T) {
	keeps(t, commandLine(t, release, "apiserver"), commandLine(t, now, "apiserver"),
		"apiserver --max-replicas int32", "apiserver --issue-certs", "apiserver -v is --v")
}

func TestPluginCommands(t *testing.T) {
	keeps(t, commandLine(t, release, "kubectl-plimsoll"), commandLine(t, now, "kubectl-plimsoll"),
		"kubectl-plimsoll lint", "kubectl-plimsoll adopt --revert", "kubectl-plimsoll status -A is --all-namespaces")
}

// flatten calls visit for a decoded document, and for everything in it.
func flatten(path string, value any, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			flatten(path+"."+key, field, visit)
		}
	case []any:
		for i, item := range value {
			flatten(fmt.Sprintf("%s[%d]", path, i), item, visit)
		}
	}
}

func chartValues(t *testing.T, v version) facts {
	var allowed schema
	var defaults any
	readYAML(t, v.path("artifacts", "chart", "values.schema.json"), &allowed)
	readYAML(t, v.path("artifacts", "chart", "values.yaml"), &defaults)
	found := facts{}
	describe(found, "values", allowed, allowed.Definitions)
	flatten("values", defaults, func(path string, _ any) {
		if !strings.Contains(path, "[") {
			// Nobody has to give a value that has a default, whatever the schema requires.
			found.Insert(path+" is in values.yaml", path+" is optional")
		}
	})
	return found
}

func TestChartValues(t *testing.T) {
	keeps(t, chartValues(t, release), chartValues(t, now),
		"values.guard.timeoutSeconds is in values.yaml", "values.extraKinds[].replicasPath", `values.certificates.source may be "cert-manager"`)

	// Many users keep a full copy of the values that they first installed with.
	helm, err := cluster.Tool(t.Context(), "helm", os.Stderr)
	check(t, err)
	_, err = now.run(t.Context(), helm, "template", "plimsoll", now.path("artifacts", "chart"), "--kube-version=1.37.0", "--namespace", cluster.Namespace,
		"--values", release.path("artifacts", "chart", "values.yaml"))
	check(t, err)
}
