package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/unirealtime/unirealtime/events"
)

// inlineMedia returns req with the bytes of its stored media in place. It
// copies what it changes, since the session shares a request's messages.
func inlineMedia(ctx context.Context, req *Request) (*Request, error) {
	holds := func(m Message) bool { return slices.ContainsFunc(m.Content, holdsStored) }
	if !slices.ContainsFunc(req.Messages, holds) {
		return req, nil
	}
	inlined := *req
	inlined.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		var err error
		if inlined.Messages[i].Content, err = inlineBlocks(ctx, req, m.Content); err != nil {
			return nil, err
		}
	}
	return &inlined, nil
}

func holdsStored(b events.Block) bool {
	if s := b.Source; s != nil && (s.Type == events.SourceStored || slices.ContainsFunc(s.Content, holdsStored)) {
		return true
	}
	return slices.ContainsFunc(b.Content, holdsStored)
}

func inlineBlocks(ctx context.Context, req *Request, blocks []events.Block) (_ []events.Block, err error) {
	if !slices.ContainsFunc(blocks, holdsStored) {
		return blocks, nil
	}
	blocks = slices.Clone(blocks)
	for i, b := range blocks {
		if blocks[i].Content, err = inlineBlocks(ctx, req, b.Content); err != nil {
			return nil, err
		}
		if b.Source == nil {
			continue
		}
		source := *b.Source
		blocks[i].Source = &source
		if source.Content, err = inlineBlocks(ctx, req, source.Content); err != nil {
			return nil, err
		}
		if source.Type == events.SourceStored {
			data, err := req.Media(ctx, source.ID)
			if err != nil {
				return nil, fmt.Errorf("loading stored media %s: %w", source.ID, err)
			}
			source = events.Source{Type: events.SourceBase64, MediaType: source.MediaType, Data: data}
		}
	}
	return blocks, nil
}
