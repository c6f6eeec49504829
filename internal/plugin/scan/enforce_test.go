package scan

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestEnforceInOnlyAddsNamespaces(t *testing.T) {
	const inShop = "enforceIn: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [shop]}]}"
	for options, want := range map[string]string{
		"":                                 "Enforce kubernetes.io/metadata.name in (web)",
		inShop:                             "Enforce kubernetes.io/metadata.name in (shop,web)",
		inShop + ", enforcement: Audit":    "Enforce kubernetes.io/metadata.name in (web)",
		"enforcement: Enforce":             "Enforce <none>",
		"enforceIn: {matchLabels: {a: b}}": "products.e.enforceIn is a selector to which no name can be added",
	} {
		var v Values
		if err := yaml.UnmarshalStrict([]byte("products: {e: {"+options+"}}"), &v); err != nil {
			t.Fatal(err)
		}
		err := v.EnforceIn([]string{"web"})
		if got := fmt.Sprintln(v.Products["e"].Enforcement, metav1.FormatLabelSelector(v.Products["e"].EnforceIn), err); !strings.Contains(got, want) {
			t.Errorf("{%s} gives %s, not %s", options, got, want)
		}
	}
}
