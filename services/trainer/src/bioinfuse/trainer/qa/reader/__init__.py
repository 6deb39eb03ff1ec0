"""The transformer model that scores a question's options."""
