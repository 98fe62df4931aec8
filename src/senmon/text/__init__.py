"""Languages, sentences, words and inline markup."""
