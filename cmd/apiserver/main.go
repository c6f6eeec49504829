// Command apiserver is Plimsoll: the aggregated server, the guard and the controllers.
package main

import (
	"os"

	"github.com/spf13/cobra"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/component-base/cli"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/plimsoll-io/plimsoll/internal/version"
)

func main() {
	if os.Getenv("GOGC") == "" {
		go paceCollections()
	}
	o := newOptions()
	command := &cobra.Command{
		Use:     "plimsoll",
		Short:   "Plimsoll keeps autoscalers inside the replica counts with which a product works.",
		Version: version.Get(),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := logsapi.ValidateAndApply(o.logs, nil); err != nil {
				return err
			}
			ctrllog.SetLogger(klog.Background())
			if err := o.validate(); err != nil {
				return err
			}
			return run(genericapiserver.SetupSignalContext(), o)
		},
	}
	o.addFlags(command.Flags())
	command.AddCommand(uninstallCommand())
	command.CompletionOptions.DisableDefaultCmd = true
	os.Exit(cli.Run(command))
}
