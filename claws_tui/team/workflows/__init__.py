"""Operations that span the other packages."""
