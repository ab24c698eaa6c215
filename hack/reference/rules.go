package main

import (
	"go/doc/comment"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
)

// rules makes a page of packages' comments, each from its first heading on. What comes before that is for programmers.
func rules(title string, packages ...string) func(*page) error {
	return func(p *page) error {
		p.printf("# %s\n", title)
		printer := comment.Printer{HeadingLevel: 2, HeadingID: func(*comment.Heading) string { return "" }}
		for _, dir := range packages {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, "doc.go"), nil, parser.ParseComments)
			if err != nil {
				return err
			}
			doc := new(comment.Parser).Parse(file.Doc.Text())
			doc.Content = doc.Content[slices.IndexFunc(doc.Content, isHeading):]
			p.printf("\n%s", printer.Markdown(doc))
		}
		return nil
	}
}

func isHeading(block comment.Block) bool {
	_, is := block.(*comment.Heading)
	return is
}
