package plugin

import (
	"github.com/spf13/cobra"

	"berth.dev/berth/internal/version"
)

func (p *plugin) versionCommand() *cobra.Command {
	var clientOnly bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version and commit of the plugin and of the server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p.out.line("Client: " + version.Own().String())
			if clientOnly {
				return nil
			}
			if _, err := p.connect(cmd.Context()); err != nil {
				return err
			}
			config, err := p.config.ToRESTConfig()
			if err != nil {
				return err
			}
			server, err := version.OfServer(cmd.Context(), config)
			if err != nil {
				return err
			}
			p.out.line("Server: " + server.String())
			return nil
		},
	}
	cmd.Flags().BoolVar(&clientOnly, "client", false, "Do not ask the server")
	return cmd
}
